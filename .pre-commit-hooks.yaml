- id: imgquant
  name: imgquant
  description: Replace each PNG by the smallest one that looks as good as is asked.
  entry: imgquant compress --in-place
  args: [--quality, "80"]
  language: python
  types: [png]
  require_serial: true # it uses every core by itself
