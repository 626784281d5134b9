"""From the engine's records to figures with intervals. Nothing here touches a file."""
