"""When schedules fire, and which days are business days."""
