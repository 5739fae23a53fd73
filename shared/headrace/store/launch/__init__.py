"""Creates runs, whatever their cause. `launcher.Launcher` is the way in."""
