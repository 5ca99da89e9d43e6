repo:
  namespace: tutti
  api: v2.0
