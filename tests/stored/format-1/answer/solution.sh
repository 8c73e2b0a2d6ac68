echo 'ANSWER = 42' >answer.py
