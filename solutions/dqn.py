"""Deep Q-learning: a robot whose neural network learns the way out of a maze.

Q-learning nudges one entry of a table towards a target. A DQN does the same to a network, and
since each nudge now disturbs the other cells too, it adds two things that keep learning steady:

- a **replay memory**, so that every update also goes over old moves again;
- a **target network**, a copy that lags behind, so that the targets hold still for a while.

The robot learns from its own moves. It may move, sense, reset, set rewards, and ask for the size,
the exit, and about cells that it has visited. Using the full view (`build_full_view`, `maze_data`,
or placing the robot by hand) forfeits the check `dqn.experience`.
"""

import copy
import math
import random
from collections import defaultdict
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from environments.batch import Batch
from environments.maze import Cell, Maze
from environments.replay import ReplayDataSet
from environments.robot import BaseRobot


@dataclass(frozen=True)
class Settings:
    """To experiment, try `Robot(maze, Settings(gamma=0.5))`."""

    gamma: float = 0.98  # what a reward is worth if it comes one move later
    epsilon: float = 0.2  # the share of exploring moves, once the exit has been found
    exit_reward: float = 5.0  # for arriving
    step_reward: float = -0.5  # a clear cost, so that a detour looks worse even far from the exit
    wall_reward: float = -5.0  # for a bump
    hidden_size: int = 128  # numbers in the network's description of a cell
    learning_rate: float = 0.02  # the size of the optimizer's steps
    batch_size: int = 2048  # the most moves in one update; a small maze's memory fits whole
    learn_every: int = 8  # moves from one update to the next
    sync_every: int = 2  # updates from one sync of the target network to the next


class QNetwork(nn.Module):
    """From a cell's (row, column), or a batch of them, to the values of the moves u, r, d, l.

    Two cells side by side, with a wall between them, need unrelated answers, and a network is very
    slow to draw those from two nearly equal inputs. So each cell gets a vector of its own. This
    *embedding* is the same as a linear layer on a one-hot input, only quicker.
    """

    def __init__(self, maze_size: int, hidden_size: int) -> None:
        super().__init__()
        self.maze_size = maze_size
        self.embedding = nn.Embedding(maze_size**2, hidden_size)
        self.head = nn.Linear(hidden_size, 4)
        nn.init.zeros_(self.head.weight)  # begin with no opinion: every value is 0
        nn.init.zeros_(self.head.bias)

    def forward(self, cells: Tensor) -> Tensor:
        rows, columns = cells.long().unbind(dim=-1)
        return self.head(torch.relu(self.embedding(rows * self.maze_size + columns)))


def td_targets(target_model: nn.Module, batch: Batch, gamma: float) -> Tensor:
    """What each of the batch's B moves now seems to be worth: a tensor of shape (B,)."""
    # TODO dqn.td_targets: add to each reward the discounted value of the best next move, by the
    # target network. Nothing follows a terminated move, but a truncated one still has a future.
    # No gradient may flow through the result.
    # BEGIN SOLUTION
    with torch.no_grad():
        best_next = target_model(batch.next_states).amax(dim=1)
        return batch.rewards + gamma * torch.where(batch.terminated, 0.0, best_next)
    # END SOLUTION


def td_loss(model: nn.Module, batch: Batch, targets: Tensor) -> Tensor:
    """How far the model's values are from the targets: a tensor that holds one number."""
    # TODO dqn.td_loss: from the model's (B, 4) values, pick those of the actions that were taken,
    # and return their mean squared (or Huber) error. Mind the shapes: the targets are (B,).
    # BEGIN SOLUTION
    values = model(batch.states).gather(1, batch.actions.unsqueeze(1)).squeeze(1)
    return nn.functional.mse_loss(values, targets)
    # END SOLUTION


def gradient_step(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    """Change the weights a little, so that the loss falls."""
    # TODO dqn.gradient_step: take one step of the optimizer, on the gradient of this loss alone.
    # BEGIN SOLUTION
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    # END SOLUTION


def make_target(model: nn.Module) -> nn.Module:
    """A target network for the model."""
    # TODO dqn.target_network: return a network that gives the same answers as the model now, and
    # does not change when the model learns.
    # BEGIN SOLUTION
    return copy.deepcopy(model)
    # END SOLUTION


def sync_target(model: nn.Module, target_model: nn.Module) -> None:
    """Let the target network catch up."""
    # TODO dqn.target_network: copy the model's weights into the target network. (Moving them only
    # part of the way, a "soft" update, is right too, but the robot will learn more slowly.)
    # BEGIN SOLUTION
    target_model.load_state_dict(model.state_dict())
    # END SOLUTION


class Robot(BaseRobot):
    """Explores until it finds the exit, and meanwhile learns from the moves that it remembers."""

    def __init__(self, maze: Maze, settings: Settings | None = None) -> None:
        super().__init__(maze)
        self.settings = settings = settings or Settings()
        maze.set_reward(
            {
                "destination": settings.exit_reward,
                "default": settings.step_reward,
                "hit_wall": settings.wall_reward,
            }
        )
        self.eval_model = QNetwork(maze.maze_size, settings.hidden_size)
        self.target_model = make_target(self.eval_model)
        self.optimizer = torch.optim.Adam(
            self.eval_model.parameters(),
            lr=settings.learning_rate,
            betas=(0.5, 0.99),  # little momentum, since the targets keep moving
            amsgrad=True,  # steps shrink with the error, so the values come to rest
            fused=True,  # the same sums, done faster
        )
        self.memory = ReplayDataSet(max_size=4 * maze.maze_size**2)  # room for every move there is
        self.tries: dict[Cell, list[float]] = defaultdict(lambda: [0, 0, 0, 0])
        self.found_exit = False
        self.moves = 0  # training moves so far
        self.losses: list[float] = []  # one for each update: the learning curve

    def best_action(self, cell: Cell) -> str:
        """The move to which the network gives the highest value."""
        with torch.no_grad():
            values = self.eval_model(torch.tensor(cell, dtype=torch.float32))
        return self.valid_action[int(values.argmax())]

    def choose_action(self, cell: Cell) -> str:
        """Epsilon-greedy, except that exploring means the move least tried from this cell."""
        if self.found_exit and random.random() >= self.settings.epsilon:
            return self.best_action(cell)
        tries = self.tries[cell]
        return self.valid_action[tries.index(min(tries))]

    def remember(self, cell: Cell, action: str, reward: float, next_cell: Cell) -> None:
        """Put a move in the replay memory, and count it."""
        index = self.valid_action.index(action)
        at_exit = next_cell == self.maze.destination
        self.memory.add(cell, index, reward, next_cell, at_exit)
        if next_cell == cell:
            self.tries[cell][index] = math.inf  # one bump is enough to know a wall
        else:
            self.tries[cell][index] += 1
            # The way back counts as half tried, so the robot looks elsewhere before it turns round.
            self.tries[next_cell][(index + 2) % 4] += 0.5
        self.found_exit |= at_exit
        self.moves += 1

    def sample(self) -> Batch:
        """A random batch of remembered moves."""
        size = min(self.settings.batch_size, len(self.memory))
        states, actions, rewards, next_states, at_exit = map(
            torch.as_tensor, self.memory.random_sample(size)
        )
        return Batch(
            states=states.float(),
            actions=actions.long().flatten(),
            rewards=rewards.float().flatten(),
            next_states=next_states.float(),
            terminated=at_exit.bool().flatten(),
            truncated=torch.zeros(size, dtype=torch.bool),  # the robot is told of no step limit
        )

    def learn(self) -> None:
        """Update the network once."""
        # TODO dqn.primary: use your functions above to take one gradient step on `self.sample()`.
        # Append the loss to `self.losses`, as a plain number. Sync the target network once in
        # every `self.settings.sync_every` updates.
        # BEGIN SOLUTION
        batch = self.sample()
        targets = td_targets(self.target_model, batch, self.settings.gamma)
        loss = td_loss(self.eval_model, batch, targets)
        gradient_step(self.optimizer, loss)
        self.losses.append(loss.item())
        if len(self.losses) % self.settings.sync_every == 0:
            sync_target(self.eval_model, self.target_model)
        # END SOLUTION

    def train_update(self) -> tuple[str, float]:
        """Make one move and learn. Return the action and its reward."""
        # TODO dqn.primary: sense the cell, choose an action, move, and remember what happened.
        # Learn once in every `self.settings.learn_every` moves (`self.moves` counts them).
        # BEGIN SOLUTION
        cell = self.sense_state()
        action = self.choose_action(cell)
        reward = self.maze.move_robot(action)
        self.remember(cell, action, reward, self.sense_state())
        if self.moves % self.settings.learn_every == 0:
            self.learn()
        return action, reward
        # END SOLUTION

    def test_update(self) -> tuple[str, float]:
        """Make one move to show what was learnt. Return the action and its reward."""
        # TODO dqn.primary: make the network's best move. Do not explore, and do not learn.
        # BEGIN SOLUTION
        action = self.best_action(self.sense_state())
        return action, self.maze.move_robot(action)
        # END SOLUTION
