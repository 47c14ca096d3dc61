"""Running the header on emulated microcontrollers."""
