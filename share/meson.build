# What is loaded into tasks that share a context.
