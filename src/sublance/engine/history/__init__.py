"""The raw rows and lab results that an application keeps, and where new ones belong among them."""
