"""Tables and sections as text: for the terminal, in Markdown and in LaTeX."""
