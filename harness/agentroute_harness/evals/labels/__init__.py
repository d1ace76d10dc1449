"""Measuring a judge against labelled outcomes.

`files` stores the labels, `backlog` finds the outcomes that have none, and `rulings` asks the judges.
"""
