"""The pages in real browsers. It is a package, so that its browser and server end with it."""
