"""The experiments. Each function computes one `Section`: a question, and the answer that the data gives."""
