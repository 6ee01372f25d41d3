"""The pages and API routes that give conversations back."""
