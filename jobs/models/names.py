from django.core.validators import RegexValidator

validate_name = RegexValidator(
    r"\A\w[\w.-]*\Z", "Use letters, digits, '_', '.' and '-', and begin with a letter or a digit."
)
