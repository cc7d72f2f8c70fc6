"""Areas of interest, and what gaze did among them."""
