"""Schedules: tool calls at times, and on new answers of a goal."""
