"""How every outside service is called: one policy for retries and credentials, and the HTTP clients."""
