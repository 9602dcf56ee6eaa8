"""Research jobs, their contracts, the critic gate and the budgets."""
