"""Result folders: how they are written, and their one reader."""
