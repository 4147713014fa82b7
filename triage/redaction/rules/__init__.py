"""The rules that find secrets and personal data in text. The redactor applies them."""
