"""What every other part uses: types, errors, saved files, kernels' plumbing and executors."""
