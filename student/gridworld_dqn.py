"""Deep Q-learning on Gridworld: from a network that knows one board to one that wins them all.

1. Online: learn from each move once, as it is made. That masters the static board. On random
   boards each game overwrites the lessons of the ones before: catastrophic forgetting.
2. Replay: keep old moves, so that every update draws on many boards.
3. A target network: a copy that holds still while the network is fitted to it.

`learn` does all three, as its `Settings` say. `train(mode)`, at the end, is what the levels grade.
To see what an ingredient is worth, switch it off:

    from dataclasses import replace
    from environments.gridworld import win_rate

    for change in [{}, {"replay": False}, {"target_network": False}]:
        model, losses = learn("random", replace(EXPERIMENT, **change))
        print(change, win_rate(model, "random"))
"""

import copy
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from environments.batch import Batch
from environments.gridworld import ACTIONS, NOISE, GridworldBatch
from environments.progress import with_progress

INPUTS = 64  # four layers (player, goal, pit, wall) of 4 × 4 cells


@dataclass(frozen=True)
class Settings:
    """How to learn. The defaults are the book's first learner: online, one board at a time."""

    steps: int = 12_000  # each is one move on every board, then one update
    boards: int = 1  # games played side by side
    gamma: float = 0.9  # what a reward is worth if it comes one move later
    first_epsilon: float = 1.0  # the share of random moves at the start...
    last_epsilon: float = 0.1  # ...and at the end
    first_learning_rate: float = 0.001  # Adam's step size at the start...
    last_learning_rate: float = 0.001  # ...and at the end
    noise: float = NOISE  # each input is raised by a random number below this

    replay: bool = False  # learn from a sample of old moves, in place of the latest ones
    capacity: int = 30_000  # moves kept for replay
    batch_size: int = 256  # moves sampled for one update

    target_network: bool = False  # value the next state with a copy that lags behind
    sync_every: int = 50  # steps until that copy catches up


class Training(NamedTuple):
    model: nn.Module
    losses: list[float]  # one for each update: plot them for the loss curve


# 1. Learning online


def build_network() -> nn.Module:
    """A network from a board to the values of u, d, l and r."""
    return nn.Sequential(
        nn.Linear(INPUTS, 150),
        nn.ReLU(),
        nn.Linear(150, 100),
        nn.ReLU(),
        nn.Linear(100, len(ACTIONS)),
    )


def choose_actions(model: nn.Module, states: Tensor, epsilon: float) -> Tensor:
    """An ε-greedy action index for each of the B rows of `states`: integers, of shape (B,)."""
    # TODO gridworld.choose_actions: with probability epsilon a row gets any of the four actions at
    # random, and otherwise the one that the model values most. Decide for each row separately.
    raise NotImplementedError


def look(games: GridworldBatch, noise: float) -> Tensor:
    """The boards as the network sees them, one a row."""
    boards = torch.from_numpy(games.observe())
    return boards + noise * torch.rand_like(boards) if noise else boards


def play_move(model: nn.Module, games: GridworldBatch, epsilon: float, noise: float) -> Batch:
    """Make one move in every game, and deal a new board to each game that it ends."""
    states = look(games, noise)
    actions = choose_actions(model, states, epsilon).long()
    rewards, terminated, truncated = map(torch.from_numpy, games.step(actions.numpy()))
    moves = Batch(states, actions, rewards, look(games, noise), terminated, truncated)
    games.restart((terminated | truncated).numpy())
    return moves


def update(
    model: nn.Module,
    target: nn.Module,
    optimizer: torch.optim.Optimizer,
    batch: Batch,
    gamma: float,
) -> float:
    """Learn from the batch once, and return the loss.

    `target` values the next states. Until there is a target network, it is `model` itself.
    """
    # TODO gridworld.update: take one optimizer step that brings the model's value of each move in
    # the batch closer to its TD target, as you did for the maze.
    raise NotImplementedError


# 2. Replay


class ReplayBuffer:
    """The latest `capacity` moves."""

    def __init__(self, capacity: int) -> None:
        # TODO gridworld.replay: start with no moves.
        raise NotImplementedError

    def __len__(self) -> int:
        # TODO gridworld.replay: return the number of moves that are kept now.
        raise NotImplementedError

    def add(self, batch: Batch) -> None:
        # TODO gridworld.replay: keep each row of the batch. When full, forget the oldest moves.
        raise NotImplementedError

    def sample(self, size: int) -> Batch:
        # TODO gridworld.replay: return `size` of the kept moves as one Batch, old and new ones
        # equally likely. `size` is never more than len(self).
        raise NotImplementedError


# 3. A target network


def lagging_copy(model: nn.Module, target: nn.Module, step: int, sync_every: int) -> nn.Module:
    """The target network for this step. `target` is the last step's, or `model` at step 0."""
    # TODO gridworld.lagging_copy: return a network of its own, with the weights that the model had
    # at the latest step that was a multiple of sync_every.
    raise NotImplementedError


# 4. All together


def learn(mode: str, settings: Settings) -> Training:
    """Train a new network by playing. Call `torch.manual_seed` first to repeat a run."""
    games = GridworldBatch(settings.boards, mode=mode, seed=int(torch.randint(2**31, ())))
    model = target = build_network()
    optimizer = torch.optim.Adam(model.parameters(), fused=True)  # fused: the same, but faster
    buffer = ReplayBuffer(settings.capacity) if settings.replay else None
    losses = []

    for step in with_progress(settings.steps, f"Learning {mode}", "steps"):
        progress = step / settings.steps
        epsilon = between(settings.first_epsilon, settings.last_epsilon, progress)
        optimizer.param_groups[0]["lr"] = between(
            settings.first_learning_rate, settings.last_learning_rate, progress
        )

        batch = play_move(model, games, epsilon, settings.noise)
        if buffer is not None:
            buffer.add(batch)
            batch = buffer.sample(min(settings.batch_size, len(buffer)))
        if settings.target_network:
            target = lagging_copy(model, target, step, settings.sync_every)
        losses.append(update(model, target, optimizer, batch, settings.gamma))

    return Training(model, losses)


def between(first: float, last: float, progress: float) -> float:
    """Slide from `first` to `last` as progress goes from 0 to 1."""
    return first + (last - first) * progress


RECIPES = {
    # Online learning is enough for one board, and 64 games of it at once are far quicker than one.
    "static": Settings(steps=1000, boards=64, first_learning_rate=0.01),
    "player": Settings(steps=700, boards=32, first_learning_rate=0.01, replay=True, batch_size=128),
    # The last few boards are won by exploring little, so that the network meets its own mistakes,
    # and by letting the learning rate fall to 0, so that the values settle.
    "random": Settings(
        steps=3500,
        boards=128,
        first_epsilon=0.3,
        last_epsilon=0,
        first_learning_rate=0.01,
        last_learning_rate=0,
        replay=True,
        target_network=True,
    ),
}

# The recipe for "random" hides what each ingredient is worth: 128 boards at once are nearly as
# varied as a replay sample, and its values are tame enough to do without a target network. With
# few boards, a long view and bold steps, learning needs both.
EXPERIMENT = Settings(
    steps=4000,
    boards=10,
    gamma=0.99,
    first_learning_rate=0.02,
    last_learning_rate=0,
    replay=True,
    batch_size=128,
    target_network=True,
    sync_every=100,
)


def train(mode: str) -> nn.Module:
    """A network that has learnt to win the boards of this mode."""
    return learn(mode, RECIPES[mode]).model
