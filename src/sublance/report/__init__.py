"""What people read: summaries and self-contained HTML reports."""
