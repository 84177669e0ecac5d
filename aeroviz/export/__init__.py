"""Briefings, slides, figures and animations."""
