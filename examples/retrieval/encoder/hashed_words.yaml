_target_: hashed_words.HashedWords
buckets: 20000
size: 64
