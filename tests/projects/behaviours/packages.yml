packages:
  - local: vendor/toolkit
