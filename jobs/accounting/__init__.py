"""What runs may spend and have spent: budgets, holds, ceilings and daily totals."""
