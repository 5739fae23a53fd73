"""What a schedule or a calendar that cannot give its times raises."""


class ScheduleError(Exception):
    """Its message is for the schedule's author."""
