ª¤
U
raggedK’H0¢-
úÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿÿ
€
`
€	RaggedTensorSpec 

textŠ
6
sparse,’)¢
ú
€SparseTensorSpec 