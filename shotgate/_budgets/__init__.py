"""Making budgets for the noisy pass, and finding the ones that apply."""
