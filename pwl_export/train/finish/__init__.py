"""What every method ends with: whole numbers, probabilities, a decision, and the rows to refuse."""
