"""Course set-up: skeletons, notebooks, the handout, nbgrader and Gradescope."""
