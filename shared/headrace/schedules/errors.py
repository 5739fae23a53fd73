"""The error of a schedule or a calendar that cannot give its times."""


class ScheduleError(Exception):
    """Its message is for the schedule's author."""
