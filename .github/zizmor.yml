rules:
  unpinned-uses:
    config:
      # The recipes in docs/ name release tags, as users would. Our own workflows pin hashes.
      policies:
        "actions/*": ref-pin
        "shotgate/*": ref-pin
        "*": hash-pin
