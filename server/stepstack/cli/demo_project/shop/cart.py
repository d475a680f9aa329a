class Cart:
    def __init__(self):
        self.items = []

    def add(self, name, cents, quantity=1):
        self.items.append((name, cents, quantity))

    def total(self):
        return sum(cents for name, cents, quantity in self.items)
