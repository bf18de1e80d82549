"""What the API's resources share: parsing, filters, pagination, errors and streams."""
