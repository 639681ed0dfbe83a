"""Answers, the choice of questions, and sheets: for the labeler and the register."""
