"""What several of Headrace's services use."""
