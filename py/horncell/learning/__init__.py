"""Learned skills: their library, the phases in which they are used and mined, and routines for goals."""
