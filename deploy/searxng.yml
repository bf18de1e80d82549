use_default_settings: true
search:
  formats: [html, json]
