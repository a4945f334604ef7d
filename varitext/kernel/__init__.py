"""Make candidates, check them, and weigh what is left."""
