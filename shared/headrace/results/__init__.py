"""What a job gives back, and its table as CSV or a workbook."""
