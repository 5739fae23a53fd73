"""What bash and Python jobs share."""
