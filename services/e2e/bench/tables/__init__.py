"""The tables that are maintained. Each is built once, and again when its recipe changes."""
