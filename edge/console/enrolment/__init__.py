"""How writing becomes a reference: proposed by one login and, for a known person, approved by another.

`service` proposes from uploads and from accepted cases, and `requests` from what desks hand over. Proposals wait in
`proposals` until `approvals` settles them.
"""
