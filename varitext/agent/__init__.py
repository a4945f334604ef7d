"""A trained policy as it acts: it picks each next edit of a copy. `varitext.policy` trains one."""
