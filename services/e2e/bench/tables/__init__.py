"""The tables that are maintained. Each is built once, and again when one of its recipe's files changes."""
