"""Readers: from users' files, frames and transcripts to a validated log."""
