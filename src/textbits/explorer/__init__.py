"""`textbits explore`: a page of linked views, and the small server behind it."""
