"""Reading a session's log, by the page and live."""
