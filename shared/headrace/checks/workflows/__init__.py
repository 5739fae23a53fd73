"""Rules for a workflow as a whole: its graph, schedules, triggers and templates."""
