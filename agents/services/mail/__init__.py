"""A mailbox, by IMAP and SMTP."""
