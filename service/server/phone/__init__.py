"""What a phone needs to be the microphone: an address that it can reach, HTTPS, and a code to scan."""
