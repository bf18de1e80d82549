"""Calendars, by an ICS address or CalDAV."""
